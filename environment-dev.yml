# What tests, lint and benchmarks need on top of environment.yml.
name: ndnet
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pytest
  - pytest-xdist>=3.8
  - hypothesis
  - pytorch=*=cpu*  # dev.py asks for the MKL build where there is one
  - torchvision
  - safetensors
  - tokenizers
  - transformers
  - sentencepiece
  - array-api-strict
  - onnx>=1.19
  - onnxruntime
  - onnxscript
  - gguf
  - pandas
  - h5py
  - zarr
  - matplotlib-base
  - mpi4py
  - mpich  # dev.py leaves it out on Windows, for which it is not built
  - pocl-cpu  # OpenCL on the processor, and its loader; dev.py takes these two on Linux only
  - ocl-icd
  - editables
  - pip
  # Pinned, so that a new rule cannot fail an unchanged tree.
  - ruff=0.16
  - mypy=1.20
