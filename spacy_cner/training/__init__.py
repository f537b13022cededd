"""The workflow's steps: pretraining, teaching, fitting and packaging."""
