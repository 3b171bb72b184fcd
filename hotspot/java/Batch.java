import java.io.IOException;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Runs many programs in one JVM, and reports in the lines that harness/transcript.py reads. */
final class Batch extends Collector {
    /** For one program. */
    static final long WARM_UP_NANOS = 1_000_000 * Long.getLong("warm.up.limit", 8_000) * Long.getLong("pace", 1);
    static volatile Object underWay;  // stands for the collection that has been asked for

    final String collector;
    final boolean stopsAtFailure;
    int collections;
    String[] recompilations = listed("recompilations");
    Schedule schedule;
    volatile int collected;

    Batch(String collector, int collections, boolean stopsAtFailure) {
        this.collector = collector;
        this.collections = collections;
        this.stopsAtFailure = stopsAtFailure;
    }

    /**
     * Arguments: the task, the collector, collections per group, programs per group, and the programs' classes.
     * Properties: `schedule`, `recompilations`, `recompiled` if those are not for all programs, and `waits`.
     */
    public static void main(String[] arguments) {
        say("started");
        startHeartbeat();
        try {
            String task = arguments[0];
            Batch batch = new Batch(arguments[1], Integer.parseInt(arguments[2]), task.equals("first-failure"));
            List<String> names = List.of(arguments).subList(4, arguments.length);
            int size = Integer.parseInt(arguments[3]);
            if (System.getProperty("schedule") != null) batch.takeControl();
            for (int start = 0; start < names.size(); start += size) {
                List<String> group = names.subList(start, Math.min(names.size(), start + size));
                if (task.equals("screen")) batch.screen(group);
                else if (task.equals("probe")) batch.probe(group.get(0));
                else batch.test(group);
            }
            batch.end();
        } catch (Throwable thrown) {
            thrown.printStackTrace(System.out);
            say("error " + thrown);
            Runtime.getRuntime().halt(1);
        }
    }

    static String[] listed(String property) {
        String items = System.getProperty(property, "");
        return items.isEmpty() ? new String[0] : items.split("/");
    }

    void takeControl() {
        say("holding ");  // A wait for the gate's process is ours too.
        try {
            schedule = new Schedule(collector, listed("schedule")) {
                @Override
                void report(CheckedProgram.WrongResult wrong) {
                    Batch.this.report(wrong);
                }

                @Override
                void announce(CheckedProgram program) {
                    say("running " + nameOf(program));
                }

                @Override
                List<CheckedProgram.WrongResult> play(Round round, List<CheckedProgram> programs) throws Exception {
                    say("holding " + (programs.size() == 1 ? nameOf(programs.get(0)) : ""));
                    List<CheckedProgram.WrongResult> failures = super.play(round, programs);
                    say("released");
                    return failures;
                }
            };
        } catch (Exception | LinkageError refusal) {
            say("unheld " + refusal);
            recompilations = new String[0];
            collections = Math.max(collections, USUAL_COLLECTIONS);
        }
        say("released");
    }

    /** Lets another process look at this one, or change it. */
    static void pause(String moment) throws IOException {
        if (!Boolean.getBoolean("waits")) return;
        say("waiting " + moment);
        for (int read = 0; read != '\n' && read != -1; ) read = System.in.read();
    }

    /** A program may be slow and yet right. It has hung only if a run, or a collection, never ends. */
    static void startHeartbeat() {
        Thread thread = new Thread() {
            @Override
            public void run() {
                while (true) {
                    int runs = CheckedProgram.allRuns;
                    Object collection = underWay;
                    LockSupport.parkNanos(1_000_000_000);
                    if (CheckedProgram.allRuns != runs && (collection == null || collection != underWay)) say("alive");
                }
            }
        };
        thread.setDaemon(true);
        thread.start();
    }

    static void say(String words) {
        // In one write, and on a line of its own, whatever the JVM was printing.
        byte[] line = ("\n@@ " + words + "\n").getBytes();
        System.out.write(line, 0, line.length);
    }

    void end() {
        try {
            pause("ended");
            if (schedule != null) {
                Phases phases = schedule.phases;
                say("counted collections=" + (phases.begun + phases.unheldCollections) + " holds=" + phases.holds
                        + " holds_missed=" + phases.misses + " satb_audits="
                        + Damage.satbAudits + " card_audits=" + Damage.cardAudits + " old_copies_poisoned="
                        + Damage.poisoned + " referent_audits=" + Damage.referentAudits
                        + " runs_stopped=" + StoppedRun.stopped);
                say("holding ");
                if (phases.gate != null) phases.gate.close();
                if (StoppedRun.polls != null) StoppedRun.polls.close();
            }
        } catch (IOException | InterruptedException gone) {
            // Every result has been reported.
        }
        say("ended");
        Runtime.getRuntime().halt(0);
    }

    static String nameOf(CheckedProgram program) {
        return program.getClass().getName();
    }

    void test(List<String> names) throws Exception {
        List<CheckedProgram> programs = warmUp(names);
        int before = collected;
        say("compiled");
        pause("compiled");
        if (schedule != null) schedule.run(programs);
        while ((collections > 0 || schedule != null && !schedule.rounds.isEmpty()) && !programs.isEmpty()) {
            try {
                if (collections > 0) disturb(programs, collections);
                else runMoved(programs);
                break;
            } catch (CheckedProgram.WrongResult wrong) {
                report(wrong);
                programs.remove(wrong.program);
            }
        }
        if (schedule != null) {
            for (int i = 0; i < recompilations.length; i++) recompile(programs, i);
            schedule.conclude(programs);
        }
        say("collected " + (collected - before));
        for (CheckedProgram program : programs) {
            say("running " + nameOf(program));
            try {
                program.tryLateInputs();
                say("passed " + nameOf(program) + " " + program.runs);
            } catch (CheckedProgram.WrongResult wrong) {
                report(wrong);
            }
        }
    }

    void recompile(List<CheckedProgram> programs, int number) throws Exception {
        List<String> names = List.of(listed("recompiled"));
        List<CheckedProgram> chosen = new ArrayList<>();
        for (CheckedProgram program : programs) {
            if (names.isEmpty() || names.contains(nameOf(program))) chosen.add(program);
        }
        programs.removeAll(chosen);
        say("recompiling " + (number + 1));
        schedule.recompile(chosen, recompilations[number]);
        say("recompiled");
        pause("recompiled");
        schedule.run(chosen);
        for (CheckedProgram program : List.copyOf(chosen)) {
            say("running " + nameOf(program));
            warmUp(chosen, program, program.runs + program.warmInputs);
        }
        programs.addAll(chosen);
    }

    /** Each runs once before any is warmed up, as a class that one loads may invalidate the code of another. */
    List<CheckedProgram> warmUp(List<String> names) throws ReflectiveOperationException {
        List<CheckedProgram> programs = new ArrayList<>();
        for (String name : names) {
            say("running " + name);
            programs.add((CheckedProgram) Class.forName(name).getDeclaredConstructor().newInstance());
            warmUp(programs, programs.get(programs.size() - 1), 1);
        }
        for (CheckedProgram program : List.copyOf(programs)) {
            say("running " + nameOf(program));
            warmUp(programs, program, program.warmUpRuns);
        }
        return programs;
    }

    /** A loop that is compiled wrongly may take seconds to give the right result. Others must not wait for that. */
    void warmUp(List<CheckedProgram> programs, CheckedProgram program, int runs) {
        long end = System.nanoTime() + WARM_UP_NANOS;
        try {
            while (program.runs < runs) {
                if (programs.size() > 1 && System.nanoTime() > end) {
                    say("counted programs_too_slow=1");
                    programs.remove(program);
                    return;
                }
                program.warmUp(program.runs + 1);
            }
        } catch (CheckedProgram.WrongResult wrong) {
            report(wrong);
            programs.remove(program);
        }
    }

    void report(CheckedProgram.WrongResult wrong) {
        say("wrong " + nameOf(wrong.program) + " " + wrong.getMessage());
        if (stopsAtFailure) end();
    }

    /** All at once, since no loop can be stopped short of ending the JVM. The JVM names those that keep it waiting. */
    void screen(List<String> names) throws Exception {
        List<Probe> probes = new ArrayList<>();
        for (CheckedProgram program : warmUp(names)) probes.add(new Probe(program));
        say("compiled");
        for (Probe probe : probes) probe.start();
        for (Probe probe : probes) {
            while (!probe.hasEnded() && probe.spent() < Probe.WELL_INSIDE) Thread.sleep(1);
        }
        Probe.askForSafepoint();
        for (Probe probe : probes) {
            if (!probe.hasEnded()) say("answered " + probe.getName());
            say("passed " + probe.getName() + " " + probe.program.runs);
        }
    }

    void probe(String name) throws Exception {
        for (CheckedProgram program : warmUp(List.of(name))) {
            say("compiled");
            Probe probe = new Probe(program);
            String complaint = probe.complaint();
            say((probe.hasEnded() ? "finished " : "answered ") + name);
            say(complaint == null ? "passed " + name + " " + program.runs : "long-wait " + name + " " + complaint);
        }
    }

    /** Counts only if it shows: a flag can make System.gc() do nothing. */
    @Override
    void collect() {
        WeakReference<Object> witness = new WeakReference<>(new Object());
        Object[] mover = {new Object()};
        long before = addresses(mover)[0];
        underWay = mover;
        super.collect();
        underWay = null;
        if (witness.get() == null || addresses(mover)[0] != before) collected++;
    }

    /** Also counts the objects that move. A second try is made for a collector that found nothing worth moving. */
    @Override
    void collectPrepared(List<CheckedProgram> programs) {
        Object[][] heaps = new Object[programs.size()][];
        long[][] before = new long[heaps.length][];
        for (int i = 0; i < heaps.length; i++) {
            Outcome outcome = CheckedProgram.OUTCOME;
            programs.get(i).describe(outcome);
            heaps[i] = java.util.Arrays.copyOf(outcome.objects, outcome.objectCount + 1);
            heaps[i][outcome.objectCount] = new Object();  // stands in for a program that has none
            outcome.clear();
            before[i] = addresses(heaps[i]);
        }
        int[] moved = new int[heaps.length];
        for (int tries = 0, unmoved = 1; tries < 3 && unmoved > 0; tries++) {
            collect();
            unmoved = 0;
            for (int i = 0; i < heaps.length; i++) {
                long[] after = addresses(heaps[i]);
                moved[i] = 0;
                for (int k = 0; k < after.length; k++) if (after[k] != before[i][k]) moved[i]++;
                if (moved[i] == 0) unmoved++;
            }
        }
        for (int i = 0; i < heaps.length; i++) say("moved " + nameOf(programs.get(i)) + " " + moved[i]);
    }

    /** For each object, a number that changes with its address and not with its colour. */
    long[] addresses(Object[] objects) {
        long[] addresses = new long[objects.length];
        Object[] cell = new Object[1];
        long offset = OffHeap.UNSAFE.arrayBaseOffset(Object[].class);
        boolean isNarrow = OffHeap.UNSAFE.arrayIndexScale(Object[].class) == 4;
        for (int i = 0; i < objects.length; i++) {
            cell[0] = objects[i];
            long bits = isNarrow ? OffHeap.UNSAFE.getInt(cell, offset) : OffHeap.UNSAFE.getLong(cell, offset);
            if (collector.equals("zgc-single")) bits &= (1L << 42) - 1;
            // The colour is in the low 16 bits, and also decides how far the address is shifted.
            if (collector.equals("zgc-gen")) bits = bits >>> 16 >>> Long.numberOfTrailingZeros(bits >>> 16);
            addresses[i] = bits;
        }
        return addresses;
    }
}
