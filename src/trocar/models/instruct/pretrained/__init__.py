"""A pretrained vision-language model, fine-tuned with LoRA to write instructions."""
