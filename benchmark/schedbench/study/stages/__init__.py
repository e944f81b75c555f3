"""The pipeline's stages. Each module has a function `run(study, *arguments)`."""
