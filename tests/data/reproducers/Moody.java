/** Misbehaves in the way that its argument names, unless it is interpreted. It stands in for miscompiled programs. */
public class Moody {
    public static void main(String[] args) throws Exception {
        boolean isCompiled = !System.getProperty("java.vm.info").contains("interpreted");
        String mood = args.length > 0 ? args[0] : "calm";
        System.out.println(System.in.read());
        if (mood.equals("timed")) System.out.println(System.nanoTime());
        if (mood.equals("broken")) System.exit(2);
        if (!isCompiled) return;
        if (mood.equals("throws")) throw new IllegalStateException("hunter2");
        if (mood.equals("prints")) System.out.println("hunter2");
    }
}
