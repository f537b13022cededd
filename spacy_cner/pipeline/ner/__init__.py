"""The `cner` component: the trainable entity recogniser."""
