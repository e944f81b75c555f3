"""The compiled model of Slurm's two schedulers, on nodes that share CPUs, memory and GPUs."""
