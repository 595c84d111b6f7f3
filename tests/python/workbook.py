"""Has openpyxl write a workbook as physicists keep them: a cover sheet, a title, typed cells and a stray note."""

import datetime
import sys

import openpyxl

book = openpyxl.Workbook()
book.active.append(["Notes on this workbook"])
sheet = book.create_sheet("Results")
sheet.append(["Patient QA 2024"])
sheet.append([])
sheet.append([None, "Patient ID", "Plan Label", "Date", "Device", "Criterion", "GPR (%)"])
sheet.append([None, 123, "Prostate", datetime.datetime(2024, 2, 3, 17, 30), "ArcCHECK", "3%/2mm", 0.984])
sheet["G4"].number_format = "0.0%"
book.save(sys.argv[1])
