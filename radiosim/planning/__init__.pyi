from .calibration.calibrating import calibrate as calibrate
from .calibration.report import Calibration as Calibration
from .drawings.importing import Imported as Imported
from .drawings.importing import import_drawing as import_drawing
