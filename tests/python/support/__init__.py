"""What the tests share: references, tables of cases, small models and ways to run programs."""
