import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** Methods whose code needs each side table, and a main that ends in the way that its argument names. */
public class Work {
    static class Node {
        Node next;
        Object label;
        int value;

        Node step() {
            return next;
        }
    }

    static int twice(Node n) {
        return n.next.value + n.next.next.value + n.value * n.next.value;
    }

    static Object caught(Node n, Node[] all) {
        try {
            synchronized (n) {
                all[n.value] = n.step();
                return n.next.label;
            }
        } catch (RuntimeException e) {
            return "hunter2 in a constant";
        }
    }

    static void link(Node a, Node b) {
        a.label = b.next;
    }

    public static void main(String[] args) throws Exception {
        Node ring = new Node();
        ring.next = ring;
        Node[] all = new Node[1];
        for (int i = 0; i < 20_000; i++) {
            ring.value = i & 1;
            twice(ring);
            caught(ring, all);
            link(ring, ring);
        }
        System.out.println("done");
        switch (args.length == 0 ? "" : args[0]) {
            case "exit" -> System.exit(7);
            case "halt" -> Runtime.getRuntime().halt(8);
            case "crash" -> {
                Field field = Unsafe.class.getDeclaredField("theUnsafe");
                field.setAccessible(true);
                ((Unsafe) field.get(null)).putAddress(0, 0);
            }
            default -> { }
        }
    }
}
