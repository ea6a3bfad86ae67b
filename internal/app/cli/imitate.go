package cli

import "github.com/kindred/kindred/datasets"

// Imitate returns the command that imitates experts.
func Imitate() Command {
	return Command{
		kind: datasets.Imitation,
		about: "imitate learns what many controllers or operators share, " +
			"and imitates a new one from a few rows.\nIts gains act as u = -K x + offset, in the units of the logs.",
		examples: `
imitate train --data demos/*.csv --states 'angle,speed' --inputs voltage
imitate few-shot --model model.json --data newcomer.csv --dynamics plant.json
imitate evaluate --model few-shot.json --data newcomer-later.csv`,
		verbs: []verb{
			{"train", "Learn from many experts' demonstrations and write a model", `
imitate train --data demos/*.csv                # columns x1, x2, ... and u1, u2, ...
imitate train --data demos --states 'p?,v?' --inputs 'motor_*' --limits 'motor_*=0:65535'
imitate train --data zones --states sp,temp --inputs valve --setpoints sp=temp   # PI or PID loops`, defineFit},
			{"few-shot", "Imitate new experts from a few rows each, with a fleet's model", `
imitate few-shot --model model.json --data newcomer.csv
imitate few-shot --model model.json --data newcomer.csv --dynamics plant.json --require-stable`, defineFewShot},
			{"evaluate", "Check a model on later demonstrations, and say whether its loops are good", `
imitate evaluate --model few-shot.json --data newcomer-later.csv
imitate evaluate --model model.json --data demos --dynamics demos/truth.json --json`, defineEvaluate},
			{"predict", "Write predicted actions as CSV", `
imitate predict --model few-shot.json --data newcomer-later.csv
imitate predict --model model.json --data log.csv --plant driver3 --out actions.csv`, definePredict},
			{"inspect", "Say how demonstrations are read, and whether they can support a fit", `
imitate inspect --data demos/*.csv              # list the columns
imitate inspect --data demos --states 'angle,speed' --inputs voltage`, defineInspect},
			{"compare", "Say which experts have changed since their fit", `
imitate compare --model model.json --data this-week/*.csv`, defineCompare},
			{"update", "Add experts, or new runs of known ones, to a model without its old logs", `
imitate update --model model.json --data new-drivers/*.csv --out model.json`, defineUpdate},
			{"track", "Keep one expert's gain up to date from a stream of rows", `
imitate track --model model.json --data live.csv --plant driver9 --every 10
logger | imitate track --model few-shot.json --data - --memory 2000`, defineTrack},
			{"report", "Write an HTML page on how far a model can be trusted", `
imitate report --model model.json
imitate report --model few-shot.json --data newcomer-later.csv --out newcomer.html`, defineReport},
			{"export", "Write an expert's gain for MATLAB, NumPy, a spreadsheet, C or Python", `
imitate export --model few-shot.json --out gain.h
imitate export --model model.json --plant driver3 --out driver3.npz`, defineExport},
			{"summarize", "Reduce demonstrations to a summary, for train --summaries", `
imitate summarize --data site-a/*.csv --out a.summary
imitate summarize --data 'demos/*.csv' --shard 3/16 --out part3.summary`, defineSummarize},
			{"generate", "Write simulated demonstrations and their truth", `
imitate generate --out demos
imitate generate --fleet paper --out paper`, defineGenerate},
		},
	}
}
