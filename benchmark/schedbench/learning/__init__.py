"""Gymnasium environments and the learners that train on them. Importing this registers the ids."""

import gymnasium

gymnasium.register(
    "schedbench/JobPicker-v0",
    entry_point="schedbench.learning.envs.job_picker:JobPickerEnv",
    vector_entry_point="schedbench.learning.envs.job_picker:JobPickerVectorEnv",
)
gymnasium.register(
    "schedbench/Zones-v0",
    entry_point="schedbench.learning.envs.zones:ZonesEnv",
    vector_entry_point="schedbench.learning.envs.zones:ZonesVectorEnv",
)
gymnasium.register(
    "schedbench/Backfill-v0",
    entry_point="schedbench.learning.envs.backfill:BackfillEnv",
    vector_entry_point="schedbench.learning.envs.backfill:BackfillVectorEnv",
)
gymnasium.register("schedbench/Dispatch-v0", entry_point="schedbench.dispatch.env:DispatchEnv")
