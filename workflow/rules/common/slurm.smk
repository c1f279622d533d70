# Keeps the Slurm plugin from waiting for jobs that will never finish. src/metarepro/cluster/slurm_states.py says which.
import snakemake_executor_plugin_slurm as slurm_plugin

from metarepro.cluster.slurm_states import mended


async def mended_job_status(command, logger, query=slurm_plugin.query_job_status):
    states, seconds = await query(command, logger)
    # The plugin gives all its jobs one name.
    return mended(states or {}, command.partition("--name ")[2].split()[0], logger.warning), seconds or 0.0


slurm_plugin.query_job_status = mended_job_status
