<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>wharf</groupId>
  <artifactId>xslt-bench</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>net.sf.saxon</groupId>
      <artifactId>Saxon-HE</artifactId>
      <version>13.1</version>
    </dependency>
  </dependencies>
</project>
