import java.util.List;

/** One line of a schedule, such as "before: tenure marking; at call 2: deoptimize; after: young". */
final class Round {
    enum Stage { EACH, AT_POLL, LATE }

    final String text;
    List<String> before = List.of(), atCall = List.of(), atPoll = List.of(), after = List.of();
    int call, input;
    boolean isLate;

    Round(String text) {
        this.text = text;
        for (String part : text.split(";")) {
            String moment = part.split(":")[0].trim();
            List<String> words = List.of(part.split(":")[1].trim().split(" "));
            if (moment.equals("input")) {
                isLate = words.contains("late");
                input = isLate ? 0 : Integer.parseInt(words.get(0));
            } else if (moment.equals("before")) {
                before = words;
            } else if (moment.equals("at poll")) {
                atPoll = words;
            } else if (moment.equals("after")) {
                after = words;
            } else {
                call = Integer.parseInt(moment.substring("at call ".length()));
                atCall = words;
            }
        }
    }

    Stage stage() {
        return isLate ? Stage.LATE : atPoll.isEmpty() ? Stage.EACH : Stage.AT_POLL;
    }

    int inputOf(CheckedProgram program) {
        return isLate ? program.warmInputs : input % program.warmInputs;
    }

    boolean suits(CheckedProgram program) {
        if (isLate && program.lateInputs == 0) return false;
        if (before.contains("clearing") && !program.hasReferents) return false;
        return atCall.isEmpty() || program.callsOf(inputOf(program)) > 0;
    }

    /** A phase begins once in a cycle, so only one program can be at a poll just then. */
    boolean takesOneAtATime() {
        return !atPoll.isEmpty() && !List.of("young", "deoptimize").containsAll(atPoll);
    }
}
