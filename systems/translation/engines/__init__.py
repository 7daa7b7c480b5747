"""What trains and runs a translation model: our own Transformer, fairseq, or a pretrained model."""
