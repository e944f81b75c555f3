"""Packing pods that share GPUs onto a cluster, as in Weng and others' FGD (USENIX ATC 2023)."""
