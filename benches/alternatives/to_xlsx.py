"""`to_xlsx.py SOURCE DESTINATION`: a Parquet table to a workbook, with pandas and XlsxWriter."""

import sys

import pandas as pd

source, destination = sys.argv[1:]
# Text stays text, as it does in Flipside. Not looking for formulas and links is also quicker.
options = {"strings_to_formulas": False, "strings_to_urls": False}
with pd.ExcelWriter(destination, engine="xlsxwriter", engine_kwargs={"options": options}) as workbook:
    pd.read_parquet(source).to_excel(workbook, index=False, freeze_panes=(1, 0))
