import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import javax.xml.transform.stream.StreamSource;
import net.sf.saxon.lib.Feature;
import net.sf.saxon.s9api.Processor;
import net.sf.saxon.s9api.Serializer;
import net.sf.saxon.s9api.Xslt30Transformer;
import net.sf.saxon.s9api.XsltExecutable;

/** Saxon's side of the benchmark. It takes the same arguments and prints the same lines as timing.rs. */
public class Timing {
    static final int ROUNDS = 5;
    static final boolean UNINDENTED = System.getenv("UNINDENTED") != null;

    public static void main(String[] arguments) throws Exception {
        double warmUp = Double.parseDouble(arguments[0]), seconds = Double.parseDouble(arguments[1]);
        Processor processor = new Processor(false);
        processor.setConfigurationProperty(Feature.ALLOWED_PROTOCOLS, "file");
        XsltExecutable sheet = processor.newXsltCompiler().compile(new StreamSource(new File(arguments[2])));
        for (int at = 3; at < arguments.length; at += 2) {
            byte[] input = Files.readAllBytes(Path.of(arguments[at]));
            ByteArrayOutputStream output = new ByteArrayOutputStream();
            round(sheet, input, output, 0);
            // Later inputs run code that the first one has already had compiled.
            warm(sheet, input, output, at == 3 ? warmUp : warmUp / 5);
            double[] rounds = new double[seconds > 0 ? ROUNDS : 0];
            for (int index = 0; index < rounds.length; index++) {
                rounds[index] = round(sheet, input, output, seconds / ROUNDS);
            }
            Arrays.sort(rounds);
            Files.write(Path.of(arguments[at + 1]), output.toByteArray());
            System.out.println(seconds > 0 ? rounds[ROUNDS / 2] : 0);
        }
    }

    /** Runs until the JIT compiler has been all but idle for two seconds in a row. */
    static void warm(XsltExecutable sheet, byte[] input, ByteArrayOutputStream output, double limit) throws Exception {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        long start = System.nanoTime();
        int quiet = 0;
        while (quiet < 2 && System.nanoTime() - start < limit * 1e9) {
            long before = compiler.getTotalCompilationTime();
            round(sheet, input, output, 1);
            quiet = compiler.getTotalCompilationTime() - before < 50 ? quiet + 1 : 0;
        }
        if (limit > 0 && quiet == 0) {
            System.err.println("The JVM was still compiling after its warm-up on " + input.length + " bytes.");
        }
    }

    /** Microseconds for one transformation, averaged over as many as fit the time. */
    static double round(XsltExecutable sheet, byte[] input, ByteArrayOutputStream output, double seconds) throws Exception {
        long start = System.nanoTime(), count = 0, elapsed;
        do {
            output.reset();
            Xslt30Transformer transformer = sheet.load30();
            Serializer serializer = transformer.newSerializer(output);
            if (UNINDENTED) {
                serializer.setOutputProperty(Serializer.Property.INDENT, "no");
            }
            transformer.transform(new StreamSource(new ByteArrayInputStream(input)), serializer);
            count++;
            elapsed = System.nanoTime() - start;
        } while (elapsed < seconds * 1e9);
        return elapsed / 1e3 / count;
    }
}
