/* @test
 * @run main/othervm -XX:VMOptionsFile=${test.src}/options.txt OwnOptions
 */
public class OwnOptions {
    public static void main(String[] args) {
        if (!Boolean.getBoolean("from.file")) throw new AssertionError("its options were not read");
    }
}
