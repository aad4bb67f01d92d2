//! `--on`, with stand-ins for the schedulers' programs. The tests run the job scripts that those are given.

use std::{
    fs,
    process::{Command, Output},
};

use crate::{
    job::{Job, wait_until},
    sandbox::Sandbox,
};

const STUDY: &str = r#"
detector = "ahcal"
split = "2:1:2"
sample = [{ file = "showers.parquet" }]
model = [{ model = "bdt", epochs = 3 }, { model = "compact", epochs = 1 }]
"#;

/// A shell that took any of this for a command would leave a file or fail.
const ODD_TEXT: &str = "it's $HOME; `touch ran` & #";

/// It queues a line "ARRAY SCRIPT INDEX" for each job, and has a `MaxSubmitJobs` if there is a file `limit`.
const SBATCH: &str = r#"
for word; do case $word in --array=0-*) last=${word#*-*-*-};; esac; script=$word; done
if [ -e "$farm/limit" ] && [ $(($(wc -l <"$farm/queue") + last)) -ge "$(cat "$farm/limit")" ]; then
    echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1
fi
echo "$* $(env | grep ^SBATCH_ | sort | xargs)" >>"$farm/calls"
id=$((100 + $(wc -l <"$farm/calls")))
for index in $(seq 0 "$last"); do echo "$id $PWD/$script $index" >>"$farm/queue"; done
echo "$id${SLURM_CLUSTERS:+;$SLURM_CLUSTERS}"
echo "$SLURM_CLUSTERS" >"$farm/cluster"
"#;

/// As the real one, it shows nothing under a filter or for another cluster.
const SQUEUE: &str = r#"
cluster=$SLURM_CLUSTERS
for word; do case $word in --clusters=*) cluster=${word#*=}; echo "CLUSTER: $cluster";; esac; done
if [ -z "$SQUEUE_PARTITION$SQUEUE_STATES" ] && [ "$cluster" = "$(cat "$farm/cluster")" ]; then
    cut -d ' ' -f 1 "$farm/queue"
fi
"#;

const PROGRAMS: [(&str, &str); 6] = [
    ("sbatch", SBATCH),
    ("squeue", SQUEUE),
    ("condor_submit", "echo '1 job(s) submitted to cluster 7.'"),
    ("condor_rm", ""),
    (
        "condor_submit_dag",
        r#"echo "$*" >>"$farm/calls"; echo 8 >"$farm/queue"; echo '1 job(s) submitted to cluster 8.'"#,
    ),
    ("condor_q", r#"cat "$farm/queue""#),
];

struct MockFarm {
    sandbox: Sandbox,
    /// The study's folder.
    output: &'static str,
}

impl MockFarm {
    fn new(output: &'static str) -> Self {
        let sandbox = Sandbox::with(&["assets/showers.parquet"]);
        sandbox.write("study.toml", STUDY);
        fs::create_dir(sandbox.path("farm")).unwrap();
        ["queue", "calls", "cluster"].iter().for_each(|name| sandbox.write(&format!("farm/{name}"), ""));
        for (name, script) in PROGRAMS {
            sandbox.add_program(&format!("farm/{name}"), &format!("farm=$(dirname \"$0\")\n{script}"));
        }
        Self { sandbox, output }
    }

    fn command(&self, options: &str) -> Command {
        let mut command = self.sandbox.command(&format!("study study.toml {options}"));
        command.args(["-o", self.output]).env("PATH", self.sandbox.search_path("farm"));
        command
    }

    /// Gives all that the study prints, whether it fails or not.
    fn study(&self, options: &str, variables: &[(&str, &str)]) -> String {
        let Output { stdout, stderr, .. } = self.command(options).envs(variables.iter().copied()).output().unwrap();
        String::from_utf8([stdout, stderr].concat()).unwrap()
    }

    fn lines(&self, name: &str) -> Vec<String> {
        self.sandbox.read(&format!("farm/{name}")).lines().map(str::to_owned).collect()
    }

    /// Starts a script as a scheduler may: in another folder, and with none of the user's variables.
    fn run_script(&self, script: &str, arguments: &[&str], index: &str) -> bool {
        let mut command = Command::new(script);
        command.args(arguments).env_clear().env("SLURM_ARRAY_TASK_ID", index).current_dir(self.sandbox.path("farm"));
        command.status().unwrap().success()
    }

    /// Runs the jobs in Slurm's queue, except those that `is_killed` picks by their place, and empties it.
    fn run_queue(&self, is_killed: impl Fn(usize) -> bool) {
        for (_, line) in self.lines("queue").iter().enumerate().filter(|&(place, _)| !is_killed(place)) {
            let (script, index) = line.split_once(' ').unwrap().1.rsplit_once(' ').unwrap();
            self.run_script(script, &[], index);
        }
        self.sandbox.write("farm/queue", "");
    }

    fn farm_file(&self, name: &str) -> String {
        self.sandbox.read(&format!("{}/jobs/farm/{name}", self.output))
    }
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in: {text}");
}

#[test]
fn slurm_gets_each_job_once_and_a_failed_one_again() {
    let farm = MockFarm::new(ODD_TEXT);
    let study = || farm.study("--on slurm", &[]);
    assert_has(&study(), "Submitted 7 of 7");
    let hiding = [("SQUEUE_PARTITION", "other"), ("SQUEUE_STATES", "F"), ("SLURM_CLUSTERS", "other")];
    assert_has(&farm.study("--on slurm", &hiding), "0 of 7 jobs are done, and the scheduler still has 101");
    assert_eq!(farm.lines("queue").len(), 7);
    farm.sandbox.write("study.toml", STUDY.replace("epochs = 3", "epochs = 4"));
    assert_has(&study(), "other settings");
    farm.sandbox.write("study.toml", STUDY);

    // The third is a training, which its scores and the report need.
    farm.run_queue(|place| place == 2);
    assert_has(&study(), "Submitted 3 of 7");
    farm.run_queue(|_| false);
    assert_has(&study(), "The report is");
    farm.sandbox.run("study study.toml -o local");
    assert_eq!(farm.sandbox.read(&format!("{ODD_TEXT}/index.html")), farm.sandbox.read("local/index.html"));
    assert!(!farm.sandbox.path("farm/ran").exists());
}

#[test]
fn slurm_gets_the_resources_and_only_networks_get_gpus() {
    let farm = MockFarm::new("out");
    let options = "--on slurm --partition long --account calo --cpus 4 --memory 2GB --time 2h --gpus 1 --device cuda";
    let variables = [("SBATCH_QOS", "high"), ("SBATCH_WAIT", "1"), ("SBATCH_GPUS", "8"), ("SBATCH_MEM_PER_CPU", "1")];
    farm.study(options, &[&variables[..], &[("SLURM_CLUSTERS", "big")]].concat());
    let calls = farm.lines("calls");
    let expected = [
        ("training", false, ""),
        ("test", false, "101"),
        ("train", false, "101"),
        ("train", true, "101"),
        ("score", false, "102:103"),
        ("score", true, "102:104"),
        ("report", false, "101:102:103:104:105:106"),
    ];
    assert_eq!(calls.len(), expected.len());
    for (number, (call, (kind, has_gpu, after))) in calls.iter().zip(expected).enumerate() {
        assert_has(call, &format!("--job-name=caloscope-{kind} "));
        assert_has(call, "--cpus-per-task=4 --mem=2048M --partition=long --account=calo --time=120");
        assert!(call.ends_with(".sh SBATCH_QOS=high"), "{call}");
        let dependency = call.split(' ').find_map(|word| word.strip_prefix("--dependency=afterany:"));
        assert_eq!(dependency.unwrap_or_default(), after);
        assert_eq!(call.contains("--gres=gpu:1"), has_gpu);
        assert_eq!(farm.farm_file(&format!("1/array-{number}.sh")).contains("'--device' 'cuda'"), has_gpu);
    }
    // The jobs are found on the cluster that took them, also from a shell that does not name it.
    assert_has(&farm.study(options, &[]), "still has");
}

#[test]
fn max_jobs_keeps_within_slurms_limit() {
    let farm = MockFarm::new("out");
    farm.sandbox.write("farm/limit", "3");
    assert_has(&farm.study("--on slurm", &[]), "--max-jobs");
    let study = || farm.study("--on slurm --max-jobs 3", &[]);
    assert_has(&study(), "4 more wait for room");
    farm.run_queue(|_| false);

    // Another job of the user's counts against the limit too.
    farm.sandbox.write("farm/queue", "55 /bin/true 0\n");
    assert_has(&study(), "Submitted 2 of 7");
    farm.run_queue(|_| false);
    assert_has(&study(), "Submitted 2 of 7");
    farm.run_queue(|_| false);
    assert_has(&study(), "The report is");
    assert_eq!(farm.lines("calls").len(), 7);
}

#[test]
fn wait_refills_the_queue_and_names_what_did_not_finish() {
    let farm = MockFarm::new("out");
    let mut command = farm.command("--on slurm --max-jobs 4 --wait");
    let mut study = Job(command.stderr(fs::File::create(farm.sandbox.path("errors")).unwrap()).spawn().unwrap());
    for (jobs, killed) in [(4, None), (3, Some(2))] {
        wait_until("the queue was filled", || farm.lines("queue").len() == jobs);
        farm.run_queue(|place| Some(place) == killed);
    }
    assert!(!study.0.wait().unwrap().success());
    assert_has(&farm.sandbox.read("errors"), "1 jobs did not finish, first report-");
}

#[test]
fn htcondor_gets_a_graph_whose_jobs_run_on_any_machine() {
    let farm = MockFarm::new(ODD_TEXT);
    let study = || farm.study("--on htcondor --max-jobs 5 --account calo --time 1h", &[]);
    assert_has(&study(), "Submitted 7 of 7 jobs, as 8");
    assert_has(&study(), "still has 8");
    assert_eq!(farm.lines("calls"), ["-force -batch-name caloscope -maxjobs 5 farm/1/jobs.dag"]);
    let description = farm.farm_file("1/cpu.sub");
    for line in ["should_transfer_files = IF_NEEDED", "accounting_group = calo", "allowed_execute_duration = 3600"] {
        assert_has(&description, line);
    }
    assert!(!description.contains("HOME") && !description.contains("transfer_executable"));

    // As in another `FileSystemDomain`, each node runs a copy of its script in a scratch folder.
    let graph = farm.farm_file("1/jobs.dag");
    assert_eq!(graph.matches("PARENT").count(), 13);
    let nodes: Vec<_> = graph.lines().filter_map(|line| line.strip_prefix("JOB ")?.split_once(" farm/")).collect();
    for (job, description) in nodes {
        let script = farm.farm_file(&description.replace(".sub", ".sh"));
        farm.sandbox.write("farm/copy", script);
        assert!(farm.run_script("/bin/sh", &["copy", job], ""), "{job}");
    }
    farm.sandbox.write("farm/queue", "");
    assert_has(&study(), "The report is");
}

#[test]
fn jobs_get_the_variables_that_they_need_as_text_and_no_others() {
    let farm = MockFarm::new("out");
    let needed = [("G4CASCADE_USE_PRECOMPOUND", "1"), ("CUDA_PATH", ODD_TEXT), ("G4LEDATA", "two\nlines $(touch ran)")];
    let others = [("API_TOKEN", "secret"), ("CUDA_VISIBLE_DEVICES", "secret"), ("G4;touch ran;", "secret")];
    farm.study("--on slurm", &[needed, others].concat());

    // In caloscope's place, the script starts a program that prints its variables.
    let script = farm.farm_file("1/array-0.sh");
    let (start, last_line) = script.rsplit_once("exec ").unwrap();
    assert_has(last_line, "'job' '--threads' '1' \"$job\"");
    farm.sandbox.write("farm/copy", format!("{start}exec env >farm/variables"));
    assert!(farm.run_script("/bin/sh", &["copy"], "0"));
    let variables = farm.farm_file("variables");
    needed.iter().for_each(|(name, value)| assert_has(&variables, &format!("{name}={value}\n")));
    assert!(!script.contains("secret") && !farm.sandbox.path("out/jobs/ran").exists());
}

#[test]
fn what_a_scheduler_cannot_take_is_refused_before_anything_is_written() {
    let MockFarm { sandbox, .. } = MockFarm::new("out");
    for (options, words) in [
        ("-o 100% --on slurm", "cannot take the \"%\""),
        ("-o a$(b) --on htcondor", "cannot take the \"$(\""),
        ("-o out --on htcondor --partition long", "no partitions"),
        ("-o out --on htcondor --account a;b", "only letters"),
        ("-o out --on slurm --gpus 1", "go together"),
        ("-o out --on slurm --device $(ls)", "unknown device"),
        ("-o out --on slurm --memory 4", "MB, GB, TB"),
    ] {
        sandbox.refuses(&format!("study study.toml {options}"), &[words]);
    }
}
