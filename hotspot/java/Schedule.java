import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/** Runs compiled programs in rounds, with the collector held where each round says. One cycle serves them all. */
class Schedule {
    /** For one step. A step that takes longer says nothing of the JVM, as we may have held it where it cannot wait. */
    static final long LIMIT_MILLIS = Long.getLong("hold.limit", 20_000);
    static volatile long deadline;  // 0 outside of a round
    static volatile String playing;  // the round
    static volatile Error fatal;  // what a run threw in a thread of its own

    final List<Round> rounds = new ArrayList<>();
    final Phases phases;
    final Map<CheckedProgram, Method> compiledEntries = new HashMap<>();
    final Object[] crowd = new Object[128];  // more slots than ZGC's store barrier buffer has entries
    String[] usualFlags = {};  // they undo those of the latest recompilation
    Damage damage;

    Schedule(String collector, String... lines) throws Exception {
        for (String line : lines) rounds.add(new Round(line));
        WhiteBox.open();
        boolean stops = false, countsPolls = false;
        for (Round round : rounds) {
            stops |= round.stopsInCompiledCode();
            countsPolls |= round.countsPolls();
        }
        if (stops) StoppedRun.setUp(countsPolls);
        phases = new Phases(collector, String.join(" ", lines), 2 * LIMIT_MILLIS);
        Thread watchdog = new Thread() {
            @Override
            public void run() {
                for (long end; (end = deadline) == 0 || System.nanoTime() < end; ) LockSupport.parkNanos(200_000_000);
                giveUp("a step of the schedule took more than " + LIMIT_MILLIS + " ms, in the round '" + playing + "'");
            }
        };
        watchdog.setDaemon(true);
        watchdog.start();
    }

    static void giveUp(String reason) {
        System.out.println("\n@@ stuck " + reason);
        Runtime.getRuntime().halt(0);
    }

    static void beginStep() {
        deadline = System.nanoTime() + 1_000_000 * LIMIT_MILLIS;
    }

    void report(CheckedProgram.WrongResult wrong) {
        throw wrong;
    }

    void announce(CheckedProgram program) { }

    /** Has C2 compile each entry again with some flags changed, and its callees too if they are to be left as calls. */
    void recompile(List<CheckedProgram> programs, String flags) throws ReflectiveOperationException {
        WhiteBox.setFlags(usualFlags);
        usualFlags = WhiteBox.setFlags(flags.split(" "));
        for (CheckedProgram program : programs) {
            announce(program);
            for (Method method : program.methods()) {
                boolean isCalled = flags.contains("InlineSize=0") && WhiteBox.isCompiled(method);
                if (isCalled || method.getName().equals(program.entry)) WhiteBox.compileAnew(method);
            }
        }
    }

    /** A trap, or a class that a round loads, may undo an entry's code. The next round needs it again. */
    void keepCompiled(List<CheckedProgram> programs) throws ReflectiveOperationException {
        for (CheckedProgram program : programs) {
            Method entry = compiledEntries.get(program);
            if (entry == null || WhiteBox.isCompiled(entry)) continue;
            announce(program);
            WhiteBox.compileAnew(entry);
        }
    }

    void noteCompiled(List<CheckedProgram> programs) throws ReflectiveOperationException {
        for (CheckedProgram program : programs) {
            if (WhiteBox.isCompiled(program.entryMethod())) compiledEntries.put(program, program.entryMethod());
        }
    }

    /** These rounds are for every compilation. */
    void run(List<CheckedProgram> programs) throws Exception {
        noteCompiled(programs);
        run(programs, Round.Stage.EACH);
    }

    /** These rounds take a thread for each program, or undo its code. So only the last compilation gets them. */
    void conclude(List<CheckedProgram> programs) throws Exception {
        run(programs, Round.Stage.LAST);
        run(programs, Round.Stage.LATE);
        WhiteBox.setFlags(usualFlags);
    }

    /** A program that fails leaves the list. */
    void run(List<CheckedProgram> programs, Round.Stage stage) throws Exception {
        String[] undoing = WhiteBox.setFlags(Phases.QUIET);
        for (Round round : rounds) {
            List<CheckedProgram> suited = new ArrayList<>();
            for (CheckedProgram program : programs) {
                if (round.stage() == stage && round.suits(program)) suited.add(program);
            }
            if (suited.isEmpty()) continue;
            if (round.stopsInCompiledCode()) StoppedRun.compile();
            if (!round.interprets()) keepCompiled(suited);
            for (CheckedProgram.WrongResult wrong : play(round, suited)) {
                programs.remove(wrong.program);
                report(wrong);
            }
        }
        WhiteBox.setFlags(undoing);
    }

    List<CheckedProgram.WrongResult> play(Round round, List<CheckedProgram> programs) throws Exception {
        playing = round.text;
        beginStep();
        if (round.place == Round.Place.LINK) StoppedRun.linkUpTo(round, programs);
        damage = new Damage(phases, programs);
        boolean tenures = round.before.indexOf("tenure") == 0;
        for (CheckedProgram program : programs) {
            program.built = round.renewed > 0 ? new ArrayList<>() : null;
            program.prepare(round.inputOf(program), tenures || round.renewed > 0);
        }
        if (round.renewed > 0) mixAges(round, programs);
        else damage.keepReferents();
        if (tenures) act(round.before.subList(0, 1));
        damage.letReferentsGo();
        act(round.before.subList(tenures ? 1 : 0, round.before.size()));
        boolean referentsAreDoomed = tenures && round.before.size() == 2 && phases.phase().startsWith("mark");
        if (round.place == Round.Place.CALL) runNested(round, programs, 0);
        else if (round.stopsInCompiledCode()) runStopped(round, programs);
        else for (CheckedProgram program : programs) run(program);
        act(round.after);
        act(List.of(Phases.IDLE));
        damage.auditReferents(referentsAreDoomed);
        List<CheckedProgram.WrongResult> failures = new ArrayList<>();
        for (CheckedProgram program : programs) {
            String difference = damage.found.getOrDefault(program, program.difference());
            if (difference != null) failures.add(program.wrong(difference + ", in the round '" + round.text + "'"));
        }
        damage = null;
        deadline = 0;
        return failures;
    }

    /** A store of one old object into another needs no card. The young collection cleans those that `reset` marked. */
    void mixAges(Round round, List<CheckedProgram> programs) {
        act(List.of("tenure"));
        for (CheckedProgram program : programs) program.renew(round.renewed);
        damage.keepReferents();
        act(List.of("young"));
    }

    void act(List<String> actions) {
        try {
            for (String action : actions) {
                beginStep();
                if (action.equals("tenure")) phases.tenure();
                else if (action.equals("young")) damage.collectYoung();
                else if (action.equals("deoptimize")) WhiteBox.call("deoptimizeFrames", false);
                else if (action.equals("flush")) for (int i = 0; i < crowd.length; i++) crowd[i] = crowd;
                else if (action.equals("interpret")) interpretEntries();
                else if (action.equals(Phases.IDLE)) phases.finish();
                else phases.reach(action, damage);
            }
        } catch (Exception ours) {
            giveUp(ours.toString());
        }
    }

    void interpretEntries() throws ClassNotFoundException {
        for (CheckedProgram each : damage.programs) WhiteBox.call("deoptimizeMethod0", each.entryMethod(), false);
    }

    void actDuringRuns(Round round) {
        if (round.during.contains("tenure")) phases.dropSinker();
        long used = OldCopies.usedBytes();
        act(round.during);
        if (phases.phase().equals(Phases.IDLE)) OldCopies.overwrite(used - OldCopies.usedBytes());
    }

    /** An allocation in a full heap would wait for the collector that we hold. */
    void beginRun() {
        if (!phases.phase().equals(Phases.IDLE) && OldCopies.usedBytes() > Runtime.getRuntime().maxMemory() / 3 * 2) {
            act(List.of(Phases.IDLE));
            phases.misses++;
        }
        beginStep();
    }

    void run(CheckedProgram program) {
        beginRun();
        damage.resuming(program);
        program.execute();
        damage.stopped(program);
    }

    void runStopped(Round round, List<CheckedProgram> programs) throws Exception {
        String[] undoing = WhiteBox.setFlags(StoppedRun.SMALL_TLABS);
        List<StoppedRun> runs = new ArrayList<>();
        for (CheckedProgram program : programs) {
            beginRun();
            damage.ranIn.put(program, phases.begun);
            StoppedRun run = new StoppedRun(program, round);
            if (run.begin()) runs.add(run);
        }
        WhiteBox.setFlags(undoing);
        if (!runs.isEmpty()) actDuringRuns(round);
        for (StoppedRun run : runs) {
            beginStep();
            run.finish();
        }
        if (fatal != null) throw fatal;
    }

    /** Each program runs within a call of the one before it, so one action finds all of their frames on the stack. */
    void runNested(Round round, List<CheckedProgram> programs, int index) {
        if (index == programs.size()) {
            actDuringRuns(round);
            return;
        }
        CheckedProgram program = programs.get(index);
        boolean[] wasReached = {false};
        beginRun();
        CheckedProgram.interruptAt(1 + (round.number - 1) % program.callsOf(program.input), new Runnable() {
            @Override
            public void run() {
                wasReached[0] = true;
                damage.stopped(program);
                runNested(round, programs, index + 1);
                damage.resuming(program);
            }
        });
        damage.resuming(program);
        program.execute();
        damage.stopped(program);
        CheckedProgram.interruptAt(0, null);
        if (!wasReached[0]) runNested(round, programs, index + 1);
    }
}
