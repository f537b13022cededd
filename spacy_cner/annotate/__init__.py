"""Files and Spark tables in, entities out."""
