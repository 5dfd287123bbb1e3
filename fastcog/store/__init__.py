"""The results file, which docs/results-format.md describes. Only `hdf5` imports h5py."""
