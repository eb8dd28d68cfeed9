"""Prints the free bytes on each visible GPU, as a JSON list."""

import torch

if __name__ == "__main__":
    print([torch.cuda.mem_get_info(gpu)[0] for gpu in range(torch.cuda.device_count())])
