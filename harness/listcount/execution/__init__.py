"""Where evidence is computed: jobs, the worker process, GPUs and Slurm."""
