# What the terminal shows: progress, then the answer or what went wrong. Snakemake's own account of each job is in
# .snakemake/log/, and on the terminal with --printshellcmds or --verbose.
import atexit
import logging
import time

from snakemake_interface_logger_plugins.common import LogEvent

from metarepro.commands.display import Display
from metarepro.commands.forecast import Step

PREAMBLE_EVENTS = (LogEvent.WORKFLOW_STARTED, LogEvent.RUN_INFO, LogEvent.RESOURCES_INFO)
PREAMBLE = ("Assuming unrestricted", "host: ", "Using shell", "Conda environments: ignored", "Group jobs: inactive")
# A script that ends with status 1 has said why, and the rest only announce that a job failed.
ECHOES = ("returned non-zero exit status 1.", "At least one job did not complete", "because a job execution failed")


class Terminal:
    def __init__(self):
        asked = workflow.output_settings
        self.steps, self.failed, self.display = {}, {}, None
        is_snakemakes = asked.verbose or asked.printshellcmds or asked.quiet or asked.debug_dag or asked.dryrun
        own = [handler for handler in logger.handlers if handler.name == "DefaultStreamHandler"]
        self.is_ours = bool(own) and not (is_snakemakes or IS_MODULE or "--debug" in sys.argv)
        logger.addFilter(self.follow)
        for handler in own if self.is_ours else []:
            handler.addFilter(self.shows)

    def follow(self, record):
        event, now = getattr(record, "event", None), time.monotonic()
        step = self.steps.get(getattr(record, "jobid", getattr(record, "job_id", None)))
        if step and event == LogEvent.JOB_INFO:
            step.started, step.ended = now, None
            self.failed.pop(step, None)
        elif step and event in (LogEvent.JOB_FINISHED, LogEvent.JOB_ERROR):
            step.ended = now
            if event == LogEvent.JOB_ERROR:
                self.failed[step] = record.log
                record.is_explained = bool(step.read().failures) and workflow.local_exec
        elif str(record.msg).startswith("Nothing to be done") and not (workflow.dryrun or IS_MODULE):
            atexit.register(print, self.answer(), end="")
        return True

    def shows(self, record):
        text = str(record.msg)
        if record.levelno > logging.INFO:
            is_echo = self.steps and any(echo in text for echo in ECHOES)
            return not (is_echo or getattr(record, "is_explained", False))
        if self.steps:
            return text.startswith(("Terminating", "Will exit after finishing currently running jobs", "Trying to"))
        return getattr(record, "event", None) not in PREAMBLE_EVENTS and not text.startswith(PREAMBLE)

    def start(self):
        for job in workflow.dag.needrun_jobs():
            name = job.wildcards.get("job")
            self.steps[workflow.dag.jobid(job)] = Step(job.rule.name, schedule().jobs.get(name) if name else None)
        if self.is_ours:
            # What jobs print may reach the terminal through a pipe, and should not wait there.
            os.environ.setdefault("PYTHONUNBUFFERED", "1")
            self.display = Display(self.steps)
            self.display.start()
            atexit.register(self.display.stop)

    def close(self, words, stream):
        """They are printed last of all, after whatever Snakemake has left to say."""
        if self.display:
            self.display.stop()
        atexit.register(print, words, end="", file=stream)

    def answer(self):
        if (page := RESULTS / "report.html") in (asked := asked_files()) and page.exists():
            return f"\n{(RESULTS / ANSWER).read_text(encoding='utf-8')}\nThe report is at {page.resolve()}\n"
        shown = [path for path in asked if path.suffix in (".csv", ".pdf") and path.is_relative_to(RESULTS)]
        return "".join(f"{path}\n" for path in sorted(shown))

    def failures(self, logs):
        messages = []
        for step, own in self.failed.items():
            messages += step.status.failures or [f"{step.rule} failed: see {' and '.join(['above', *own])}."]
        opening = " ".join(["The workflow stopped.", *(f"Its log is {os.path.relpath(log)}." for log in logs[:1])])
        told = [f"metarepro: {message}" for message in dict.fromkeys(messages)]
        return "\n".join(["", opening, *(told or ["The same command goes on from here."]), ""])


terminal = Terminal()
