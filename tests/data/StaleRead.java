/**
 * With one thread, it sometimes reads an array that a field no longer holds, under -XX:+UseShenandoahGC on JDK 17 and 21.
 *
 * C2 loads "first.items" before the loop with no barrier, perhaps from the from-space copy, and loads it again after
 * the loop only if "first" is still in the collection set. A collection that ends at the loop's poll defeats that.
 *
 * java -XX:+UseShenandoahGC -XX:+UnlockDiagnosticVMOptions -XX:ShenandoahGCHeuristics=aggressive -Xmx64m -Xbatch \
 *      -XX:CompileCommand=dontinline,StaleRead::read StaleRead.java 1000000
 */
public class StaleRead {
    static class Node { Node[] items; Node unused; int value; }

    static Node first = new Node(), alias = first;
    static int step = 1;

    static Node read(int trips, int side) {
        Node seen = null, unused = first.unused;
        int i = 0;
        while (i < trips) i += step;
        if (side < 0) seen = first.items[0];
        return seen;
    }

    public static void main(String[] arguments) {
        for (int i = 0, rounds = Integer.parseInt(arguments[0]); i < rounds; i++) {
            Node latest = new Node();
            latest.value = i;
            alias.items = new Node[] {latest};
            Node seen = read(i < 30_000 ? 98 : 1 << i % 23, -(i % 2));
            if (seen != null && seen.value != i) {
                throw new AssertionError("round " + i + " saw the array of round " + seen.value);
            }
        }
    }
}
