# NVRTC and NVIDIA's headers, with which the tests check the CUDA host on Linux. They need no GPU.
# dev.py puts these in .dev/cuda without their dependencies, of which cuBLAS alone takes 400 MB.
name: ndnet-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-nvrtc=13.0
  - cuda-nvrtc-dev=13.0
  - cuda-cudart-dev_linux-64=13.0  # The headers are the same for every processor.
  - cuda-crt-dev_linux-64=13.0
  - cuda-cccl_linux-64=13.0
  - libcublas-dev=13.1
