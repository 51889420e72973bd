"""Files of applications: CSV, JSON, Parquet, Excel and SAS. Start at `source`."""
