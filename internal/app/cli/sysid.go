package cli

import "github.com/kindred/kindred/datasets"

// Sysid returns the command that identifies plants.
func Sysid() Command {
	return Command{
		kind: datasets.Identification,
		about: "sysid learns what a fleet of similar plants shares, identifies a new one from a short test, " +
			"and tunes its loop.\n" +
			"Its models are x[k+1] = A x[k] + B u[k] + offset, in the units of the logs; the state may be hidden.",
		examples: `
sysid inspect --data runs                                # list the columns, and then say which model suits them
sysid fit --data runs --outputs temp --inputs power      # or --states, where the whole state is logged
sysid few-shot --model model.json --data newcomer.csv
sysid pid --model few-shot.json --out loop.json
sysid export --model loop.json --out loop.h`,
		verbs: []verb{
			{"fit", "Learn from a fleet's logs and write a model", `
sysid fit --data runs --outputs temp --inputs power     # the state is not logged
sysid fit --data runs --states 'p?,v?' --inputs 'motor_*'
sysid fit --data runs/*.csv                             # the columns are x1, x2, ... and u1, u2, ...
sysid fit --data runs --plant-pattern '(rig\d+)_run' --out rigs.json
sysid fit --data runs --horizon free                    # for simulation
sysid fit --data runs --horizon free --terms 'sign(x2)' # with dry friction
sysid fit --data runs --sensor-noise x1=0.001,x2=0.02   # the physical A, from noisy sensors`, defineFit},
			{"few-shot", "Fit new plants from a few rows each, with a fleet's model", `
sysid few-shot --model model.json --data newcomer.csv
sysid few-shot --model model.json --data monday.csv tuesday.csv --plant rig9 --out rig9.json`, defineFewShot},
			{"evaluate", "Check a model on later logs, and say what it is good for", `
sysid evaluate --model few-shot.json --data newcomer-later.csv
sysid evaluate --model model.json --data checks/*.csv --horizon 50 --json`, defineEvaluate},
			{"predict", "Write predicted states as CSV", `
sysid predict --model few-shot.json --data newcomer-later.csv
sysid predict --model model.json --data log.csv --plant rig3 --horizon 20 --out ahead.csv
sysid predict --model few-shot.json --data log.csv --free-run`, definePredict},
			{"inspect", "Say how logs are read, and whether they can support a fit", `
sysid inspect --data runs/*.csv                 # list the columns
sysid inspect --data runs --states 'angle,speed' --inputs voltage`, defineInspect},
			{"describe", "Give a plant's gains, time constants, dead times, resonances and zeros", `
sysid describe --model few-shot.json
sysid describe --model model.json --plant rig3 --json`, defineDescribe},
			{"lqr", "Design a regulator for a fitted plant", `
sysid lqr --model few-shot.json --q 0,0,100,1 --r 0.1,1000 --setpoint load_rad_s=60
sysid lqr --model model.json --plant rig3 --q weights.csv --r 1 --require-stable --out rig3.json
sysid lqr --model heater.json --integral temp --out loop.json`, defineLQR},
			{"pid", "Tune a PI or PID loop for one plant or many, or judge the gains in use", `
sysid pid --model heater.json
sysid pid --model heater.json --form pid --max-sensitivity 1.4 --out loop.json
sysid pid --model heater.json --gains kp=2.5,ti=120          # judge the gains in use
sysid pid --model model.json --plant 'heater-*'              # one set of gains for them all
sysid pid --model model.json --plant rig3 --output load_rad_s --input voltage_V`, definePID},
			{"compare", "Say which plants have changed since their fit, from logs in service", `
sysid compare --model model.json --data this-week/*.csv
sysid compare --model loop.json --data this-week --fail-on-change --json`, defineCompare},
			{"update", "Add plants, or new runs of known ones, to a model without its old logs", `
sysid update --model model.json --data new-rigs/*.csv --out model.json
sysid update --model model.json --data monday.csv --plant rig3`, defineUpdate},
			{"track", "Keep one plant's fit up to date from a stream of rows", `
sysid track --model few-shot.json --data live.csv --follow --memory 2000
logger | sysid track --model track.json --data -   # go on from where it stopped`, defineTrack},
			{"report", "Write an HTML page on how far a model can be trusted", `
sysid report --model model.json
sysid report --model few-shot.json --data newcomer-later.csv --out newcomer.html`, defineReport},
			{"export", "Write a plant for MATLAB, NumPy or a spreadsheet, or its controller in C or Python", `
sysid export --model few-shot.json --out plant.mat
sysid export --model rig3.json --plant rig3 --limits voltage=-24:24 --out rig3.h   # after lqr or pid --out`,
				defineExport},
			{"summarize", "Reduce logs to a small file with no rows, for fit --summaries", `
sysid summarize --data site-a/*.csv --lags 1 --out a.summary
sysid summarize --data 'logs/*.csv' --lags 2 --shard 3/16 --out part3.summary`, defineSummarize},
			{"generate", "Write a simulated fleet and its truth", `
sysid generate --out demo
sysid generate --fleet heater --out heaters
sysid generate --fleet paper --plants 25 --rows 101 --diversity 0.01 --out paper`, defineGenerate},
		},
	}
}
