"""The free bytes on each visible GPU. As a program, it prints them as a JSON list."""

import torch


def free_on_gpus() -> list[int]:
    return [torch.cuda.mem_get_info(gpu)[0] for gpu in range(torch.cuda.device_count())]


if __name__ == "__main__":
    print(free_on_gpus())
