"""Has openpyxl write a workbook as physicists keep them. Takes the name of one of the functions below, and a path."""

import datetime
import sys

import openpyxl
from openpyxl.styles import Font

DAY = datetime.date(2024, 2, 13)


def fill(sheet, rows, merges=()):
    for row in rows:
        sheet.append(row)
    for cells in merges:
        sheet.merge_cells(cells)


def typed(cover):
    cover.append(["Notes on this workbook"])
    sheet = cover.parent.create_sheet("Results")
    sheet.append(["Patient QA 2024"])
    sheet.append([])
    sheet.append([None, "Patient ID", "Plan Label", "Date", "Device", "Criterion", "GPR (%)"])
    sheet.append([None, 123, "Prostate", datetime.datetime(2024, 2, 3, 17, 30), "ArcCHECK", "3%/2mm", 0.984])
    sheet["G4"].number_format = "0.0%"


def two_row_header(sheet):
    rows = [
        ["Patient", None, "Date", "Global gamma", None, "Local gamma", None],
        ["ID", "Plan", None, "3%/3mm", "3%/2mm", "3%/2mm", "2%/2mm"],
        [7, "Lung", DAY, 99.5, 96.1, 88.1, 91],
    ]
    fill(sheet, rows, ["A1:B1", "C1:C2", "D1:E1"])


def merged_rows(sheet):
    rows = [
        ["MRN", "Plan", "Date", "Device", "Field", "GPR"],
        [7, "Lung", DAY, "EPID", 1, 99.1],
        [None, None, None, None, 2, 84.2],
        [8, "Lung", DAY, "EPID", 1, 97.5],
        [8, "Lung", DAY, "EPID", 2, None],
    ]
    fill(sheet, rows, ["A2:A3", "B2:B3", "C2:C3", "D2:D3", "F4:F5"])


def formats(sheet):
    rows = [
        ["MRN", "Plan", "Date", "Time", "GPR"],
        [123, 1.1, DAY, datetime.time(17, 30), 0.8996],
        [8, "Lung", DAY, None, "96,5%"],
        [9, "Lung", DAY, None, 99.9],
        ["Count", None, None, None, 2],
    ]
    fill(sheet, rows)
    for cell, code in [("A2", "000000"), ("B2", "0.00"), ("E2", "0.0%")]:
        sheet[cell].number_format = code
    sheet["E4"].font = Font(strike=True)


def notes_beside(sheet):
    rows = [
        ["MRN", "Plan", "Date", "GPR", None, "Limits"],
        [7, "Lung", DAY, 99.1, None, "Action", 90],
        [8, "Lung", DAY, 84.2, "told the doctor"],
        [9, "Lung", DAY, 97],
        [None, None, None, None, None, "Calibrated in May"],
    ]
    fill(sheet, rows)


def two_tabs(sheet):
    fill(sheet, [["MRN", "Plan", "Date", "GPR"], [7, "Lung", DAY, 99.1]])
    fill(sheet.parent.create_sheet("Dec"), [["Pat.", "Plan", "Tag", "Wert"], [8, "Lung", DAY, 84.2]])


book = openpyxl.Workbook()
globals()[sys.argv[1]](book.active)
book.save(sys.argv[2])
