"""One pure step function a file: `step(params, state, action, rng)`."""
