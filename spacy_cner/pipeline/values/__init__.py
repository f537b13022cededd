"""Results, doses, dates, sizes and stages, and the entities that they belong to."""
