"""One way a file to find the cell of an observation: `locate(partition, observation)`."""
