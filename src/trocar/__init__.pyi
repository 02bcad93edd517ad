from .errors import TrocarError as TrocarError
from .web.server import serve as serve
from .workflows.ablation import ablate as ablate
from .workflows.backups import backup as backup
from .workflows.checks import check_study as check_study
from .workflows.exporting import export_dataset as export_dataset
from .workflows.importing import import_frames as import_frames
from .workflows.instructing import write_instructions as write_instructions
from .workflows.models import evaluate as evaluate
from .workflows.models import train as train
from .workflows.pay_plan import plan_payments as plan_payments
from .workflows.paying import pay as pay
from .workflows.reports import write_ethics_sheet as write_ethics_sheet
from .workflows.reports import write_report as write_report
from .workflows.sampling import sample_frames as sample_frames
from .workflows.scores import score_captions as score_captions
from .workflows.sensitivity import measure_sensitivity as measure_sensitivity
from .workflows.studies import apply_protocol as apply_protocol
from .workflows.studies import init_study as init_study
from .workflows.studies import invite as invite
from .workflows.studies import study_status as study_status
from .workflows.tables import find_consensus as find_consensus
from .workflows.tables import measure_agreement as measure_agreement
from .workflows.transcripts import import_transcript as import_transcript
from .workflows.videos import add_videos as add_videos

__version__: str
