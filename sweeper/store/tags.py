"""The names of the MLflow tags that the stored format consists of."""

# Of experiments.
FORMAT = "sweeper.format"  # runs have it too
PLAN = "sweeper.plan"
SELECT = "sweeper.select"
DRIVER = "sweeper.driver"
NIGHT_OF = "sweeper.night_of"
PRUNED = "sweeper.pruned"
NOTE = "mlflow.note.content"

# Of runs.
KIND = "sweeper.kind"
KEY = "sweeper.key"
CELL = "sweeper.cell"
SEED = "sweeper.seed"
ORIGIN = "sweeper.origin"
POINT = "sweeper.point"
RESULT = "sweeper.result"
ERROR = "sweeper.error"
VERSIONS = "sweeper.versions"
REPORT = "sweeper.report"
PARENT = "mlflow.parentRunId"
