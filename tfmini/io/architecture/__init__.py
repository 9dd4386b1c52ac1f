"""What a model is made of, without its weights: the description that block diagrams and summaries are made from."""
