package render

import metadv1 "github.com/metad/metad/api/metad/v1"

// actionWords says what happened to a job, and what would in a dry run.
var actionWords = map[metadv1.JobAction][2]string{
	metadv1.JobAction_JOB_ACTION_NONE:   {"unchanged", "unchanged"},
	metadv1.JobAction_JOB_ACTION_CREATE: {"created", "would be created"},
	metadv1.JobAction_JOB_ACTION_UPDATE: {"updated", "would be updated"},
	metadv1.JobAction_JOB_ACTION_DROP:   {"dropped", "would be dropped"},
}

// Differences writes what an apply did to each job.
func (p *Printer) Differences(o *metadv1.Outcome) {
	tense := 0
	if o.DryRun {
		tense = 1
	}
	for _, d := range o.Differences {
		p.Linef("%s: %s", d.Name, actionWords[d.Action][tense])
		for _, line := range d.Lines {
			p.Linef("  %s", line)
		}
	}
	if o.DryRun {
		p.Linef("Dry run at revision %d: nothing was changed.", o.Revision)
	}
}

// File writes a file that escapes its own control characters, exactly as it is.
func (p *Printer) File(text []byte) { p.write(string(text)) }
