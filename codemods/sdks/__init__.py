"""One adapter for each flavour of SDK. It finds the model's parts in the code, and installs parts of the runtime."""
