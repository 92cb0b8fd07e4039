"""regsel report"""

from regsel.cli.console import FormatOption, remark
from regsel.cli.study_options import FolderArgument, ShowOption
from regsel.report.document import Format
from regsel.report.output import show


def command(folder: FolderArgument, views: ShowOption = None, form: FormatOption = Format.RICH) -> None:
    """Print stored results, and write their figures and report.html."""
    from regsel.report.study_tables import check_views, partial_notice, study_document
    from regsel.study.results import load

    results = load(folder)
    check_views(views or [], results.plan.metrics)
    from regsel.report.study_page import write_report

    page = write_report(results, folder)
    show(study_document(results, views or []), form)
    if form in (Format.CSV, Format.JSON):
        for notice in partial_notice(results):
            remark(notice)
    remark(f"The report is {page}, with its figures beside it.")
