"""Loading and running a model: the only package that imports torch."""

import os

# Each pass has a new shape, and oneDNN would keep the kernels of a thousand: most of a gigabyte.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "16")
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages for large tensors, which spares most page faults
