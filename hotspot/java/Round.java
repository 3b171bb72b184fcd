import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.TreeMap;

/** One line of a schedule, such as "before: tenure marking; at call 2: deoptimize; after: young". */
final class Round {
    enum Stage { EACH, LAST, LATE }

    enum Place { CALL, POLL, ALLOCATION, RETURN, LINK, METHOD }

    final String text;
    List<String> before = List.of(), during = List.of(), after = List.of();
    Place place;  // null if nothing happens during the run
    int number, input, renewed;
    boolean isLate;

    Round(String text) {
        this.text = text;
        for (String part : text.split(";")) {
            String[] moment = part.split(":")[0].trim().split(" ");
            List<String> words = List.of(part.split(":")[1].trim().split(" "));
            if (moment[0].equals("input")) {
                isLate = words.contains("late");
                input = isLate ? 0 : Integer.parseInt(words.get(0));
            } else if (moment[0].equals("renew")) {
                renewed = Integer.parseInt(words.get(0));
            } else if (moment[0].equals("before")) {
                before = words;
            } else if (moment[0].equals("after")) {
                after = words;
            } else {
                place = Place.valueOf(moment[1].toUpperCase(Locale.ROOT));
                number = Integer.parseInt(moment[2]);
                during = words;
            }
        }
    }

    Stage stage() {
        return isLate ? Stage.LATE : stopsInCompiledCode() || interprets() ? Stage.LAST : Stage.EACH;
    }

    boolean stopsInCompiledCode() {
        return place != null && place != Place.CALL;
    }

    boolean interprets() {
        return before.contains("interpret");
    }

    /** Otherwise the run stops wherever it first enters the JVM, which the interpreter does all the time. */
    boolean countsPolls() {
        return place == Place.POLL && (number > 1 || interprets());
    }

    int inputOf(CheckedProgram program) {
        return isLate ? program.warmInputs : input % program.warmInputs;
    }

    static List<Method> compiledCallees(CheckedProgram program) throws ClassNotFoundException {
        TreeMap<String, Method> byName = new TreeMap<>();
        for (Method method : program.methods()) if (WhiteBox.isCompiled(method)) byName.put(method.getName(), method);
        byName.remove(program.entry);
        return new ArrayList<>(byName.values());
    }

    boolean suits(CheckedProgram program) throws ClassNotFoundException {
        if (isLate && program.lateInputs == 0) return false;
        if (before.contains("clearing") && !program.hasReferents) return false;
        if (interprets() && !WhiteBox.hasOsrCode(program.entryMethod())) return false;
        if (place == Place.METHOD && compiledCallees(program).isEmpty()) return false;
        return place != Place.CALL || program.callsOf(inputOf(program)) > 0;
    }
}
