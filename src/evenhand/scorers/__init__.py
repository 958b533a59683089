"""From text to numbers: sentiment, toxicity, regard, gender polarity, norms, hurt and refusal."""
