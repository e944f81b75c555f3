"""Gymnasium environments and the learners that train on them. Importing this registers the ids."""

import gymnasium

for _name, _module in {"JobPicker": "job_picker", "Zones": "zones", "Backfill": "backfill"}.items():
    gymnasium.register(
        f"schedbench/{_name}-v0",
        entry_point="schedbench.learning.envs.adapters:SingleEnv",
        vector_entry_point="schedbench.learning.envs.adapters:BatchedEnv",
        kwargs={"episodes": f"schedbench.learning.envs.{_module}:{_name}Episodes"},
    )
gymnasium.register("schedbench/Dispatch-v0", entry_point="schedbench.dispatch.env:DispatchEnv")
