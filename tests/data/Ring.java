public class Ring {
    Ring next;
    int size;

    void close() { size = 1; next = this; }

    public static void main(String[] arguments) {
        for (int i = 0; i < 30_000; i++) new Ring().close();
    }
}
