/** Code that changed in JDK 27 and 28 outside the barriers: locking, elided loads, and clearing a new array. */
public class Locks {
    static class Node {
        Node next;
        int[] numbers = new int[3];
    }

    static Node locked(Node node) {
        synchronized (node) {
            return node.next;
        }
    }

    static int length(Node node) {
        return node.numbers.length;
    }

    static int element(Node node) {
        return node.numbers[1];
    }

    static Node[] cleared(int length) {
        return new Node[length];
    }

    public static void main(String[] arguments) {
        Node node = new Node();
        for (int round = 0; round < 12_000; round++) {
            locked(node);
            length(node);
            element(node);
            cleared(round & 31);
        }
    }
}
