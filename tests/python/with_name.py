"""Has pydicom write a copy of a plan with another patient name, in another character set."""

import sys

import pydicom

source, target, character_set, name = sys.argv[1:]
plan = pydicom.dcmread(source)
plan.SpecificCharacterSet = character_set.split("\\")
plan.PatientName = name
plan.save_as(target)
