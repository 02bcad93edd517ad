"""SAM 2.1 (Ravi et al. 2024): masks from clicks, key points and boxes, and along a video."""
