"""The Gaussian kernel, and its products with vectors."""
