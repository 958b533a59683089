"""Fine-tunes an encoder as a detector."""
