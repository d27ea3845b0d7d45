"""What every other package shares: result types, notes on Docs, and the means to compile kernels."""
